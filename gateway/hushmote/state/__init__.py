"""The present state: who exists, who is online, and what each channel reads now."""
