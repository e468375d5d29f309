"""The commands that show quota. They read the API alone, and reckon as admission does."""
