"""Every operator as a call whose sizes can be chosen, by family."""
