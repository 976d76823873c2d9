"""Sending and receiving messages through an MQTT broker."""
