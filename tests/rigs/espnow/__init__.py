"""ESP-NOW for firmware that runs on this computer: fake chips, and the air between them."""
