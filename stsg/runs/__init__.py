"""What all jobs share: outputs, stored files, checkpoints, threads and progress."""
