from negobus import Accept, Agent, Offer
from negobus_agents.ava import Ava


class Haggler(Agent):
    def respond(self, turn):
        target = 1 - (1 - self.reservation) * turn.progress ** self.rng.uniform(2, 5)
        if turn.offer is not None and self.utility(turn.offer) >= target:
            return Accept()
        return Offer(self.utility.at_least(target))


class OwnAva(Ava):
    pass
