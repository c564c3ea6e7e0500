"""What every problem shares: statuses, results, input rules, effort and progress."""
