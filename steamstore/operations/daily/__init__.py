"""The day's job: its plan, its steps and its status."""
