"""To RelBench and back: any task as its classes or its folder, and its classes as a task."""
