"""What is predicted: classes, or an event by a horizon."""
