"""Fine-tuning: chips, augmentation, assignment, losses and the loop."""
