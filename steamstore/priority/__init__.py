"""Priority classes: the hours, delays and attempts that a job or a whole run keeps to."""
