"""Learning from operators' verdicts, without ever making the monitor worse."""
