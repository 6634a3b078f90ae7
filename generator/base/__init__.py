"""What any program needs: errors, progress, threads, atomic files, globs and hiding secrets."""
