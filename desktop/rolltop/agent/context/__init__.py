"""The context policy at work in a session: folds, pins, recall and the inspector."""
