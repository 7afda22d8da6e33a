"""Copy other tools' notes into a vault."""
