"""The methods of the two papers, and their tables with our figures beside theirs."""
