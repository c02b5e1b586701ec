"""What a review needs of files and of git: lines that keep their bytes, and the index."""
