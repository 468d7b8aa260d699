"""How often Click to box, Find similar and Doubtful labels are right."""

from dataclasses import replace

import numpy as np
from known_truth import aim, pairs

from skysift.assist.click import Click
from skysift.assist.doubts import Kind, find_doubts
from skysift.assist.similar import find_similar, similar_id
from skysift.core.boxes import Boxes
from skysift.core.overlap import iou
from skysift.store.project import Project

EXAMPLES, SCREENFUL, PLANTED_SHARE = 5, 50, 0.02


def click_rates(survey, clicker, most=None):
    """One click on each object that no suggestion covers, with its class chosen.

    Once with the objects that the model found and those clicked before labelled already, and once with no labels.
    """
    random, overlaps = np.random.default_rng(0), []
    with Project(survey.folder, read_only=True) as project:
        model = project.default_model
        class_map, searches = project.classes.map_for(model.card), project.suggestions.searches(model.card.id)
        for image in project.images.all():
            truth, found = survey.truth[image.id], project.suggestions.on(image.id, model.card.id)
            labelled = list(pairs(found[found.scores >= model.card.threshold], truth, 0.5, same_class=False)[1])
            for row in np.setdiff1d(range(len(truth)), labelled)[:most].astype(int):
                click = Click(image.source, image.bounds, aim(truth.xyxy[row], random), class_map)
                click = replace(click, class_id=truth.class_ids[row], scale=searches[image.id].scale, zoom=2)
                boxes = clicker.box(replace(click, labels=truth[labelled])), clicker.box(click)
                overlaps.append([iou(box.xyxy, truth.xyxy[row]).max(initial=0) for box in boxes])
                labelled.append(row)
    rates = (f"{np.mean(o >= 0.5):.0%} at IoU 0.5, {np.mean(o >= 0.7):.0%} at 0.7" for o in np.transpose(overlaps))
    return f"{len(overlaps):,} clicks: " + "; with no labels: ".join(rates)


def similar_rates(folder, survey, name):
    """From random examples, under a class name that the model does not know; then again after one screenful."""
    with Project(folder) as project:
        true_id, class_id = project.classes.named(name).id, project.classes.add(f"unknown {name}")
        truth = {id_: boxes[boxes.class_ids == true_id] for id_, boxes in survey.truth.items()}
        image_ids = np.repeat(list(truth), [len(boxes) for boxes in truth.values()])
        if len(image_ids) <= EXAMPLES:
            return "too few objects"
        chosen = np.random.default_rng(0).permutation(len(image_ids))[:EXAMPLES]
        project.labels.add(image_ids[chosen], Boxes.of(Boxes.join(truth.values()).xyxy[chosen], class_id))
        rounds = []
        for _ in range(2):
            find_similar(project, class_id)
            ids, right, left = _ranked(project, class_id, truth)
            first, enough = right[:SCREENFUL], right[:left]
            rounds.append(f"{first.sum()} of the first {len(first)} right, {enough.sum():,} of the first {left:,}")
            project.suggestions.accept(ids[:SCREENFUL][first])
            project.suggestions.reject(ids[:SCREENFUL][~first])
    return f"{len(image_ids):,} objects: {rounds[0]}; again: {rounds[1]}"


def _ranked(project, class_id, truth):
    """The look-alikes' ids, best first; whether each is the first on an unlabelled object; how many of those exist."""
    parts, right, left = [], [], 0
    for image_id, objects in truth.items():
        labels, found = project.labels.on(image_id), project.suggestions.on(image_id, similar_id(class_id))
        free = np.ones(len(objects), bool)
        free[pairs(labels[labels.class_ids == class_id], objects, 0.5, same_class=False)[1]] = False
        left += free.sum()
        parts.append(found[np.argsort(-found.scores)])
        for xyxy in parts[-1].xyxy:
            overlap = iou(objects.xyxy, xyxy) * free
            right.append(overlap.max(initial=0) >= 0.5)
            if right[-1]:
                free[overlap.argmax()] = False
    found = Boxes.join(parts)
    order = np.argsort(-found.scores)
    return found.ids[order], np.array(right, bool)[order], left


def doubt_rates(survey):
    """Plant each kind of fault in a share of the true labels, and count those listed among all that is listed."""
    random, planted = np.random.default_rng(0), {kind: [] for kind in Kind}
    with survey.copy() as folder, Project(folder) as project:
        class_ids = np.unique(Boxes.join(survey.truth.values()).class_ids)
        for image_id, truth in survey.truth.items():
            faults = (random.random(len(truth)) / PLANTED_SHARE).astype(int)
            missed, misnamed, repeated, loose = (faults == number for number in range(len(Kind)))
            boxes, sizes = truth[np.arange(len(truth))], np.tile(truth.sizes_px, 2)
            boxes.class_ids[misnamed] = [
                random.choice(class_ids[class_ids != own]) for own in boxes.class_ids[misnamed]
            ]
            boxes.xyxy[loose] += (sizes * random.uniform(0.15, 0.35, sizes.shape) * (-1, -1, 1, 1))[loose]
            twins = replace(boxes, xyxy=boxes.xyxy + sizes * random.uniform(-0.06, 0.06, sizes.shape))[repeated]
            project.labels.add(image_id, Boxes.join((boxes[~missed], twins)))
            for kind, mask in zip(Kind, (missed, misnamed, repeated, loose), strict=True):
                planted[kind] += [(image_id, xyxy) for xyxy in boxes.xyxy[mask]]
        project.ground.mark_done(list(survey.truth))
        doubts = find_doubts(project, project.default_model)
    for kind, faults in planted.items():
        listed = [doubt for doubt in doubts if doubt.kind is kind]
        caught = sum(any(d.image_id == id_ and iou(d.xyxy, xyxy) >= 0.5 for d in listed) for id_, xyxy in faults)
        yield kind, f"{caught} of {len(faults)} planted are among the {len(listed)} listed"
