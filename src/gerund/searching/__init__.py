"""The best moments for a query, over any number of videos."""
