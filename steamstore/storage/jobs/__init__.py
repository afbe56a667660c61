"""Jobs in SQL. Whoever changes a job or its pages holds the job's row first."""
