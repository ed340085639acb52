"""Recognises, masks and stores secrets."""
