"""The SDK as a VM author gets it: installed, and used from outside the tree."""
