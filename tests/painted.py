"""A world in which the right points are known: faces are bright patches on a dark ground."""

import cv2
import numpy as np

import facebench
from facebench.inference.aligner import CropAligner
from facebench.methods.output import Output
from facebench.records.training import Training
from facebench.schemes import Scheme

CORNERS = Scheme("corners", points=4, outer_eyes=(0, 1))


def corners(box, degrees=0.0):
    """Of a box that is turned clockwise about its centre, clockwise from the top left."""
    x1, y1, x2, y2 = box
    points = np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], float) @ [1, 1j]
    turned = points.mean() + (points - points.mean()) * np.exp(1j * np.radians(degrees))
    return np.stack([turned.real, turned.imag], -1)


def painted(*boxes, degrees=0.0, size=(320, 240)):
    """Each patch has a darker spot, so that its thumbnail is not flat."""
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for box in boxes:
        shape = corners(box, degrees)
        cv2.fillConvexPoly(image, (16 * shape).round().astype(np.int32), (255,) * 3, shift=4)
        centre = shape.mean(0).round().astype(int).tolist()
        cv2.circle(image, centre, round((box[2] - box[0]) / 4), (170,) * 3, -1)
    return image


class CornerAligner(CropAligner):
    """Like a real model, it goes only part of the way from its mean shape to the truth."""

    def __init__(self):
        super().__init__(Training("corners", schemes=(CORNERS,)), facebench.Crop(64, 1.6))
        self.batches = []
        self.select()

    def outputs(self):
        return [Output("default", CORNERS.name)]

    def run_all(self, crops):
        self.batches.append(len(crops))
        mean, shapes = corners([11.5, 11.5, 51.5, 51.5]), []
        for crop in crops:
            bright = cv2.findNonZero((crop[..., 0] > 127).astype(np.uint8))
            if bright is None:
                shapes.append(mean)
                continue
            centre, sides, degrees = cv2.minAreaRect(bright)
            found = cv2.boxPoints((centre, np.add(sides, 1).tolist(), degrees))
            orders = [np.roll(found, shift, 0) for shift in range(4)]
            nearest = min(orders, key=lambda order: np.abs(order - mean).sum())
            shapes.append(mean + 0.8 * (nearest - mean))
        return {self.outputs()[0]: np.array(shapes)}


def register_patch_detector():
    """Register `patches`, whose boxes have a forehead. Return the list of the images it saw."""
    calls = []

    @facebench.register_detector("patches")
    class Patches(facebench.Detector):
        """Finds bright patches."""

        def detect(self, image):
            calls.append(image.shape)
            bright = (image[..., 0] > 127).astype(np.uint8)
            stats = cv2.connectedComponentsWithStats(bright)[2][1:]
            return [[x, y - 0.3 * h, x + w, y + h] for x, y, w, h, _ in stats]

    return calls
