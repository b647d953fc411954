"""From images to points: aligners, the detector, the second pass, tracking and export."""
