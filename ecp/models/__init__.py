"""Base learners. The only part of ecp that imports torch, and only when one is trained or applied."""
