"""Runs children through a real sshd and a real Slurm on loopback, and kills workers meanwhile."""
