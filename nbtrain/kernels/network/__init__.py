"""The weight layout, and the forward and backward passes for one sample or a batch."""
