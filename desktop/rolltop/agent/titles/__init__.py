"""Short titles for sessions: cut from the first prompt, or written by the model."""
