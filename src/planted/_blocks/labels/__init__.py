"""From blocks to a label for each row, and to scores and labels for new rows. No proof applies."""
