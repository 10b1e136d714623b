"""Users' queries, which run in a process of their own. The gateway imports only `client` and `protocol`."""
