"""What ties the library to Snakemake. Nothing else in the package knows of jobs or runs."""
