"""The convex problem itself, solved at any rank."""
