"""The numbers and labels of each plot. No module here imports matplotlib."""
