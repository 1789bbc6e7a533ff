"""The recipe of the GNBAN paper. docs/paper.md says what it does where the paper is silent."""
