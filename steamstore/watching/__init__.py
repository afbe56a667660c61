"""Watch lists, and the notifications that they cause."""
