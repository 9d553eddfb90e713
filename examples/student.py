"""A small policy for one-room BabyAI levels, which behavior_cloning.py and dagger.py train by imitation."""

import numpy as np
import torch
from torch import nn

NO_ACTION, BATCH = 7, 128


class Student(nn.Module):
    """The mission scales each cell's features. All that it remembers is its last action."""

    def __init__(self, missions):
        super().__init__()
        self.words = sorted({word for mission in missions for word in mission.split()})
        self.symbols, self.mission = nn.Embedding(11 + 6 + 3, 32), nn.Linear(len(self.words), 32)
        self.cells = nn.Sequential(
            nn.ReLU(), nn.Linear(32, 8), nn.ReLU(), nn.Flatten(), nn.Linear(49 * 8, 256)
        )
        self.previous = nn.Embedding(NO_ACTION + 1, 256)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 7))

    def forward(self, images, bags, previous):
        cells = self.symbols(images + torch.tensor([0, 11, 17])).sum(-2)
        cells = cells * (1 + self.mission(bags))[:, None, None]
        return self.head(self.cells(cells) + self.previous(previous))

    def inputs(self, images, missions, previous):
        bags = [[word in mission for word in self.words] for mission in map(str.split, missions)]
        return torch.tensor(np.array(images)), torch.tensor(bags).float(), torch.tensor(np.array(previous))

    @torch.no_grad()
    def act(self, images, missions, previous):
        return torch.multinomial(self(*self.inputs(images, missions, previous)).softmax(-1), 1)[:, 0].numpy()

    def learn(self, images, missions, previous, labels, epochs):
        """A label is an action, or seven probabilities."""
        inputs, labels = self.inputs(images, missions, previous), torch.tensor(np.array(labels))
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, epochs * -(-len(labels) // BATCH))
        for epoch in range(1, epochs + 1):
            losses = []
            for rows in torch.randperm(len(labels)).split(BATCH):
                loss = nn.functional.cross_entropy(self(*(tensor[rows] for tensor in inputs)), labels[rows])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                losses.append(loss.item())
            print(f"epoch {epoch}: loss {np.mean(losses):.3f}")

    def score(self, env, episodes):
        """Print the successes on the seeds from 0, which neither example trains on."""
        successes = 0
        for seed in range(episodes):
            (seen, _), action, terminated, truncated = env.reset(seed=seed), NO_ACTION, False, False
            while not (terminated or truncated):
                (action,) = self.act([seen["image"]], [seen["mission"]], [action])
                seen, reward, terminated, truncated, _ = env.step(action)
            successes += reward > 0
        print(f"The student solved {successes} of {episodes} new levels.")
