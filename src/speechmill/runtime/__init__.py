"""What every part needs: errors, files, seeds, the machine, threads, processes and progress."""
