# The command-line programs.
