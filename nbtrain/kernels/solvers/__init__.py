"""The optimisers, their steps and line searches, and the stop rules that they share."""
