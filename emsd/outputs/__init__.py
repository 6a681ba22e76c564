"""Where advice goes: registers, the dashboard, MQTT, JSON Lines and the journal."""
