"""What the model sees, and the means to change it: the meter, the inspector, memories and recall."""
