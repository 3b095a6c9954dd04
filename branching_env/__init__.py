"""What-ifs: markets that branch, and their evaluation."""
