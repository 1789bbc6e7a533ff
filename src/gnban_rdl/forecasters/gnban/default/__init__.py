"""The default recipe: one network for all tasks, pretrained on simulated retailers, fine-tuned on the user's data."""
