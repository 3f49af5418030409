"""What a run leaves behind: its metrics, its summary and its folder."""
