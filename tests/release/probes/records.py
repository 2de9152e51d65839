"""Reads the records of each run folder."""

import camel_rp as rp


def main(folders):
    return {folder: {record.id: record for record in rp.Run(folder).records()} for folder in folders}
