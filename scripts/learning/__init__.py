"""The parts of train_learned.py. The folder `results` holds what it wrote."""
