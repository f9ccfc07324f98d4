"""What the plots and the dashboard both draw with."""
