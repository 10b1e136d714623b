"""make bench-interfaces: every command, HTTP route and MQTT request, on a small site and on a large one."""
