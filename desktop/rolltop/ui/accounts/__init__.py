"""The local models, the doctor, and what may leave the machine."""
