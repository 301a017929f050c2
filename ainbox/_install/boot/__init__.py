"""The two files that run before `ainbox` can be imported. The build copies them to where they start."""
