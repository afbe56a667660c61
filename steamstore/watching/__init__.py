"""Watch lists and followed searches, and the notifications that they cause."""
