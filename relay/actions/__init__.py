"""What the model can do. Each action is declared once."""
