"""Recorded files, as people and programs save them, read into batches of samples.

`reader.read_recording` is the way in, and `folder.Recordings` for many files. A file passes through
`source` (text), `table` (cells), `layout` (what each column is), and then `times` and `numbers`.
"""
